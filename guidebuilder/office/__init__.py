"""What the office adds in its own voice: texts, a logo and a street directory."""
