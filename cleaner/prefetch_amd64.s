#include "textflag.h"

// func prefetchBytes(start *uint64, n int)
TEXT ·prefetchBytes(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ n+8(FP), CX
	PREFETCHT0 -1(AX)(CX*1)

line:
	PREFETCHT0 (AX)
	ADDQ $64, AX
	SUBQ $64, CX
	JGT  line
	RET
