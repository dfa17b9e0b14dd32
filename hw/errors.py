"""What goes wrong with pins and ports."""


class HardwareError(RuntimeError):
    """A device cannot be used. The text gives the cause and the remedy."""


class NoChipError(HardwareError):
    """This machine has no Raspberry Pi pins."""
