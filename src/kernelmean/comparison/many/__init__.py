"""`compare_many`: several samples, in pairs or each against a control."""
