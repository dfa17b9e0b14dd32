// A TMP36 on a 5 V Arduino. Flat side towards you: left leg to 5V, middle to A0, right to GND.

void setup() {
  Serial.begin(9600);
}

void loop() {
  float volts = analogRead(A0) * 5.0 / 1024;
  Serial.print("celsius: ");
  Serial.println((volts - 0.5) * 100, 1);
  delay(1000);
}
