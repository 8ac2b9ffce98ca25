"""The saved monitor, which every later release must open."""
