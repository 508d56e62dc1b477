#include "textflag.h"

// func prefetchBytes(start *uint64, n int)
TEXT ·prefetchBytes(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD n+8(FP), R1
	ADD  R0, R1, R2
	SUB  $1, R2
	PRFM (R2), PLDL1KEEP

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  line
	RET
