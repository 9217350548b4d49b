"""What a site learns from passers-by who are not named: how each sensor is mounted, and which passes are one."""
