"""A live monitor of political polarization for election observers."""
