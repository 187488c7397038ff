"""From the characters of a text file or sheet to rows, a header and numbers."""
