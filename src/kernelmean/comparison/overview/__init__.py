"""Small summaries of items without columns, and excerpts of a few of them."""
