"""What `sitecrawler serve` serves. It only reads."""
