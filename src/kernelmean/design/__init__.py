"""Study designs: which rows may be relabelled, held out or resampled together."""
