"""The simulated chute and its air jets. It needs only the base install."""
