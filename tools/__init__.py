"""What contributors run to make files that are checked in."""
