"""From an office's files to typed, validated, pseudonymised columns."""
