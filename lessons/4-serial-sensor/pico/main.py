# The thermometer inside a Pico's own chip, so there is nothing to wire.
import time

from machine import ADC

sensor = ADC(ADC.CORE_TEMP)

while True:
    volts = sensor.read_u16() * 3.3 / 65535
    print(f"celsius: {27 - (volts - 0.706) / 0.001721:.1f}")
    time.sleep(1)
