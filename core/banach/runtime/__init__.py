"""Devices, hosts and memory: where compiled code runs."""
