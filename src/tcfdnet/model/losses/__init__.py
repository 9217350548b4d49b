"""The terms of Eq. 27, and the extra terms that other recipes use."""
