"""What a sample is: tables, items, missing values and column types."""
