"""Calls to subscribers, AI agents among them."""
