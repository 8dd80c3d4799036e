//go:build !purego

#include "textflag.h"

// Each string is loaded as 16 bytes and masked. Reading past its end is safe
// within its page; a string that starts near the end of one is copied instead.
//
// func packStrings(codes []code, keys Keys[string]) (anyLong bool)
TEXT ·packStrings(SB), NOSPLIT, $0-49
	MOVQ codes_base+0(FP), DI
	MOVQ codes_len+8(FP), CX
	MOVQ keys_first+24(FP), SI
	MOVQ keys_stride+32(FP), R8
	LEAQ ·packMasks(SB), R9
	XORQ R10, R10                // all lengths, ORed
	TESTQ CX, CX
	JZ   done

next:
	MOVQ  (SI), AX               // the string's bytes
	MOVQ  8(SI), BX              // and length
	ORQ   BX, R10
	ANDL  $15, BX
	JZ    bytewise               // an empty string may point anywhere
	LEAL  16(AX), DX
	TESTL $0xff0, DX
	JZ    bytewise
	MOVOU (AX), X0

mask:
	SHLL  $5, BX
	MOVOU (R9)(BX*1), X1
	MOVOU 16(R9)(BX*1), X2
	PAND  X1, X0
	POR   X2, X0
	MOVOU X0, (DI)
	ADDQ  R8, SI
	ADDQ  $16, DI
	DECQ  CX
	JNZ   next

done:
	CMPQ  R10, $15
	SETHI anyLong+48(FP)
	RET

bytewise:
	XORL DX, DX

byte:
	CMPL DX, BX
	JEQ  copied
	MOVB (AX)(DX*1), R11
	MOVB R11, (DI)(DX*1)
	INCL DX
	JMP  byte

copied:
	MOVOU (DI), X0
	JMP   mask
