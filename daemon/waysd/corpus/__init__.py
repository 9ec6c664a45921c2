"""Files to frozen Way values, with one parser for every reader."""
