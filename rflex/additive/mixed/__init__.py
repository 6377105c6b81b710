"""mgcv's gamm, with the parts of nlme that go with it."""
