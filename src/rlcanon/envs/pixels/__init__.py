"""Small compiled games that show nothing but pixels."""
