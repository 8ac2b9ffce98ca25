"""The pictures of items without columns, with a file for each domain."""
