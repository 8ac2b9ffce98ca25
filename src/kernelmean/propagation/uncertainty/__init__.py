"""What can be asked of a fitted propagation: sets, evidence, explanations and next labels."""
