"""What earlier sessions learnt: `recall`, and the hook that tells an agent."""
