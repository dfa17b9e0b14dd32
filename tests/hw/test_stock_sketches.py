"""The lines that the example programs of common sensor libraries print, with made-up values.

Each is named by its library and example. It is read with the labels that a user would pick, and with the
table that `keyrig feed --print-config` would make.
"""

import tomllib

import pytest

from keyrig.hw.serial.feed_table import feed_table
from keyrig.hw.specs import FeedSpec
from tests.hw.feed_support import LOST, Heard, hear

RULE = "-" * 39
# name: (banner, the lines of one round, the value of each label after a round, a line of failure)
SKETCHES = {
    "DHT sensor library, DHTtester": (
        ["DHTxx test!"],
        ["Humidity: 45.00 %\tTemperature: 23.40 *C 74.12 *F\tHeat index: 23.00 *C 73.40 *F"],
        {"humidity": 45, "temperature": 23.4, "temperature_f": 74.12, "heat_index": 23},
        "Failed to read from DHT sensor!",
    ),
    "Adafruit BME280, bme280test": (
        ["BME280 test"],
        [
            "Temperature = 21.50 *C",
            "Pressure = 1013.25 hPa",
            "Approx. Altitude = -3.10 m",
            "Humidity = 40.20 %",
        ],
        {"temperature": 21.5, "pressure": 1013.25, "approx_altitude": -3.1, "humidity": 40.2},
        "Could not find a valid BME280 sensor, check wiring!",
    ),
    "Adafruit BME680, bme680test": (
        ["BME680 test"],
        ["Temperature = 21.50 *C", "Gas = 112.40 KOhms", "Approx. Altitude = 12.00 m"],
        {"temperature": 21.5, "gas": 112.4},
        "Failed to perform reading :(",
    ),
    "Adafruit MPU6050, basic_readings": (
        ["MPU6050 Found!", "Accelerometer range set to: +-8G", "Gyro range set to: +- 500 deg/s"],
        [
            "Acceleration X: 0.41, Y: -0.22, Z: 9.83 m/s^2",
            "Rotation X: -0.04, Y: 0.02, Z: 0.01 rad/s",
            "Temperature: 26.10 degC",
        ],
        {"acceleration_x": 0.41, "acceleration_z": 9.83, "rotation_z": 0.01, "temperature": 26.1},
        "Failed to find MPU6050 chip",
    ),
    "DallasTemperature, Simple": (
        ["Dallas Temperature IC Control Library Demo"],
        ["Requesting temperatures...DONE", "Temperature for the device 1 (index 0) is: 22.56"],
        {"Temperature for the device 1 (index 0)": 22.56},
        "Error: Could not read temperature data",
    ),
    "OneWire, DS18x20_Temperature": (
        [],
        [
            "ROM = 28 FF 64 1E 8 16 3 C4 Chip = DS18B20",
            "  Data = 1 69 1 4B 46 7F FF C 10 7D  CRC=7D",
            "  Temperature = 22.56 Celsius, 72.61 Fahrenheit",
            "No more addresses.",
        ],
        {"temperature": 22.56, "temperature_f": 72.61},
        "ROM = 28 FF 64 1E 8 16 3 C5 ERROR: CRC is not valid!",
    ),
    "HX711, HX711_full_example": (
        ["HX711 Demo", "read: \t\t8412", "read average: \t\t8409", "Readings:"],
        ["one reading:\t12.4\t| average:\t12.1"],
        {"one_reading": 12.4, "average": 12.1},
        None,
    ),
    "Adafruit INA219, getcurrent": (
        ["Hello!", "Measuring voltage, current and power with INA219 ..."],
        [
            "Bus Voltage:   4.98 V",
            "Shunt Voltage: 1.20 mV",
            "Current:       12.00 mA",
            "Power:         60.00 mW",
        ],
        {"bus_voltage": 4.98, "shunt_voltage": 1.2, "current": 12, "power": 60},
        None,
    ),
    "Adafruit PM25AQI, PM25_test": (
        ["PM25 found!"],
        [
            *("AQI reading success", RULE, "Concentration Units (standard)", RULE),
            *("PM 1.0: 4\t\tPM 2.5: 11\t\tPM 10: 58", "Concentration Units (environmental)", RULE),
            *("PM 1.0: 4\t\tPM 2.5: 11\t\tPM 10: 58", RULE),
            *("Particles > 5.0um / 0.1L air:6", "Particles > 50 um / 0.1L air:2"),
        ],
        {"pm10": 58, "pm25": 11, "Particles > 5.0um / 0.1L air": 6, "Particles > 50 um / 0.1L air": 2},
        "Could not read from AQI",
    ),
    "Adafruit CCS811, CCS811_test": (
        ["CCS811 test"],
        ["CO2: 412ppm, TVOC: 3"],
        {"co2": 412, "tvoc": 3},
        "ERROR!",
    ),
    "Adafruit VL53L0X, vl53l0x": (
        ["Adafruit VL53L0X test"],
        ["Reading a measurement... Distance (mm): 184"],
        {"distance": 184},
        "Reading a measurement...  out of range ",
    ),
    "Adafruit MLX90614, mlxtest": (
        ["Emissivity = 1.00", "=" * 48],
        ["Ambient = 22.10*C\tObject = 33.50*C", "Ambient = 71.78*F\tObject = 92.30*F"],
        {"ambient_c": 22.1, "object_c": 33.5, "object_f": 92.3},
        "Error connecting to MLX sensor. Check wiring.",
    ),
    "Adafruit SHT31, SHT31test": (
        ["SHT31 test"],
        ["Temp *C = 21.75", "Hum. % = 48.20"],
        {"temp": 21.75, "hum": 48.2},
        "Failed to read sensor",
    ),
    "Adafruit ADS1X15, singleended": (
        [],
        [RULE, "AIN0: 550  1.65V", "AIN1: 1100  3.30V"],
        {"ain0": 550, "AIN0 V": 1.65, "ain1": 1100, "ain1_v": 3.3},
        None,
    ),
    "BH1750, BH1750test": (["BH1750 Test begin"], ["Light: 312 lx"], {"light": 312}, None),
    "TinyGPSPlus, DeviceExample": (
        ["Testing TinyGPS++ library v. 1.0.2"],
        ["Location: 51.477800,-0.001400  Date/Time: 3/14/2027 18:30:05.00"],
        {"Location.1": 51.4778, "Location.2": -0.0014},
        "No GPS detected: check wiring.",
    ),
    "RTClib, ds3231": (
        [],
        [
            "2027/3/14 (Sunday) 18:30:5",
            " since midnight 1/1/1970 = 1805049005s = 20891d",
            " now + 7d + 30s: 2027/3/22 7:0:11",
            "Temperature: 23.25 C",
        ],
        {"temperature": 23.25, "since midnight 1/1/1970": 1805049005},
        None,
    ),
    "SparkFun MAX3010x, Example1_Basic_Readings": (
        [],
        [" R[1043] IR[987] G[120]"],
        {"R": 1043, "IR": 987, "G": 120},
        "MAX30105 was not found. Please check wiring/power. ",
    ),
    "SparkFun SCD30, Example1_BasicReadings": (
        ["SCD30 Example"],
        ["co2(ppm):640 temp(C):22.4 humidity(%):41.0", "No data"],
        {"co2": 640, "temp": 22.4, "humidity": 41},
        None,
    ),
    "MAX6675, serialthermocouple": (
        ["MAX6675 test"],
        ["C = 180.25", "F = 356.45"],
        {"c": 180.25, "f": 356.45},
        None,
    ),
    "Pico SDK examples, hello_adc": (
        ["ADC Example, measuring GPIO26"],
        ["Raw value: 0x3e8, voltage: 0.805664 V"],
        {"raw_value": 1000, "voltage": 0.805664},
        None,
    ),
    "CircuitPython DHT, dht_simpletest": (
        [],
        ["Temp: 72.5 F / 22.5 C    Humidity: 48.1% "],
        {"temp_f": 72.5, "temp_c": 22.5, "humidity": 48.1},
        None,
    ),
    "CircuitPython MPU6050, mpu6050_simpletest": (
        [],
        [
            "Acceleration: X:0.41, Y: -0.22, Z: 9.83 m/s^2",
            "Gyro X:-2.10, Y: 1.30, Z: 0.60 degrees/s",
            "Temperature: 26.10 C",
        ],
        {"acceleration_y": -0.22, "gyro_x": -2.1, "gyro_z": 0.6, "temperature": 26.1},
        None,
    ),
}
ROUNDS = 6
each_sketch = pytest.mark.parametrize(
    ("banner", "lines", "values", "failure"), SKETCHES.values(), ids=SKETCHES
)


def present(heard):
    """The values that a rule would take for the present ones."""
    assert heard.timeline[-1][0] == "T", heard.timeline[-1]
    return [float(cell) if cell else None for cell in heard.timeline[-1][1:]]


@each_sketch
def test_each_label_takes_its_own_value_and_a_failure_ends_it(banner, lines, values, failure):
    for label, value in values.items():
        heard = hear(banner + lines * ROUNDS, label)
        assert (present(heard), heard.notes) == ([value], []), label
        assert {outcome for outcome in heard.outcomes if type(outcome) is float} == {value}
        assert LOST not in heard.outcomes[-len(lines) :]
        if failure:
            assert present(hear([*banner, *lines * ROUNDS, failure], label)) == [None]


@each_sketch
def test_the_printed_config_reads_the_same_values(banner, lines, values, failure):
    seen = banner + lines * ROUNDS + [failure or " "] + lines * ROUNDS
    table = feed_table(FeedSpec("oven", "/port", "T"), [(0, line.encode()) for line in seen])
    heard = Heard(FeedSpec("oven", **tomllib.loads(table)["feeds"]["oven"]), seen)
    last_round = heard.outcomes[-len(lines) :]
    read = {value for outcome in last_round for value in (outcome if type(outcome) is tuple else [outcome])}
    assert read >= set(values.values()), table
    assert not [note for note in heard.notes if "is unknown:" in note], table


@pytest.mark.parametrize(
    ("numbers", "last"), [((1, 2, 3, 4), (4, 40)), ((1, 2, 3, 1, 2, 3), (1, 10, 2, 20, 3, 30))]
)
def test_the_printed_config_tells_a_count_from_an_id(numbers, last):
    lines = [f"Probe {number}: heat: {number} damp: {number}0" for number in numbers]
    table = feed_table(FeedSpec("oven", "/port", "T"), [(0, line.encode()) for line in lines])
    assert Heard(FeedSpec("oven", **tomllib.loads(table)["feeds"]["oven"]), lines).outcomes[-1] == last
