"""Scenario tests: small files of events and expectations, run against rules in virtual time."""
