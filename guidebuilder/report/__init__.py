"""Documents and listings. Templates format finished results and never calculate them."""
