"""A model as generated C: for this computer's CPU, and for a user's firmware."""
