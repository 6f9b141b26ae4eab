"""What trains and studies the reasoners, for either kind of scene."""
