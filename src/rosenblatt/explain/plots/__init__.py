"""The pictures behind `rosenblatt.plot`."""
