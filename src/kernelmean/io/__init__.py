"""Reading files into values, and writing results to files."""
