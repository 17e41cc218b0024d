"""BEAT and UBEAT, their bags, and one class for each kind of member."""
