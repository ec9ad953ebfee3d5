"""MAIRE (Sharma, Reddy, Kamakshi, Krishnan and Jain 2021): the widest box that is precise."""
