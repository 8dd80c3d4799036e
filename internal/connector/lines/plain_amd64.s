//go:build !purego

#include "textflag.h"

// The table holds, at a byte's low four bits, the unwanted byte that ends in them.
DATA unwanted<>+0(SB)/8, $0                  // NUL
DATA unwanted<>+8(SB)/8, $0x00000d0000000000 // CR
GLOBL unwanted<>(SB), RODATA|NOPTR, $16

// func plainPrefixAVX2(s string) int
TEXT ·plainPrefixAVX2(SB), NOSPLIT, $0-24
	MOVQ           s_base+0(FP), SI
	MOVQ           s_len+8(FP), CX
	VBROADCASTI128 unwanted<>(SB), Y4
	XORL           AX, AX
	ANDQ           $-64, CX
	JZ             done

next:
	VMOVDQU   (SI)(AX*1), Y0
	VMOVDQU   32(SI)(AX*1), Y1
	VPSHUFB   Y0, Y4, Y2
	VPSHUFB   Y1, Y4, Y3
	VPCMPEQB  Y0, Y2, Y2
	VPCMPEQB  Y1, Y3, Y3
	VPOR      Y0, Y1, Y0 // the top bits of bytes that are not ASCII
	VPOR      Y2, Y3, Y2
	VPOR      Y0, Y2, Y0
	VPMOVMSKB Y0, DX
	TESTL     DX, DX
	JNZ       done
	ADDQ      $64, AX
	CMPQ      AX, CX
	JNE       next

done:
	VZEROUPPER
	MOVQ AX, ret+16(FP)
	RET
