"""Quality estimation from syntax trees."""
