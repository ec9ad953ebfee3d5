"""What each figure shows: functions that turn results into blocks, for any renderer."""
