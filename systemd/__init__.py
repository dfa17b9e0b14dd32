"""The unit, sysusers and udev files. A package only so that they ship in the wheel."""
