"""What a build is for: targets, boards, toolchains and emulated roots."""
