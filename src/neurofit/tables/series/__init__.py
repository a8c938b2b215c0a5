"""Series: rows that follow one thing, such as a shop, from period to period."""
