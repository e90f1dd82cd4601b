"""Events in, and time moving."""
