//go:build !purego

#include "textflag.h"

// Each table holds, at a byte's low four bits, the one byte of its class that
// ends in them. A byte is in the class if looking it up gives it back.
DATA spaceTable<>+0(SB)/8, $0x0000000000000020 // ' '
DATA spaceTable<>+8(SB)/8, $0x00000d0c0b0a0900 // \t \n \v \f \r
GLOBL spaceTable<>(SB), RODATA|NOPTR, $16

// Leads are looked up with their top bit flipped. 0xC2 and 0xE2 end alike, so
// 0xC2 is compared apart.
DATA leadTable<>+0(SB)/8, $0x0000000063626101 // 0xE1 0xE2 0xE3
DATA leadTable<>+8(SB)/8, $0
GLOBL leadTable<>(SB), RODATA|NOPTR, $16

DATA bytes<>+0(SB)/4, $0x80808080
DATA bytes<>+4(SB)/4, $0xc2c2c2c2
GLOBL bytes<>(SB), RODATA|NOPTR, $8

#define SPACES(in, out) \
	VPSHUFB   in, Y2, Y6; \
	VPCMPEQB  in, Y6, Y6; \
	VPMOVMSKB Y6, out

#define LEADS(in, out) \
	VPXOR     in, Y4, Y6; \
	VPSHUFB   Y6, Y3, Y7; \
	VPCMPEQB  Y6, Y7, Y7; \
	VPCMPEQB  in, Y5, Y6; \
	VPOR      Y6, Y7, Y7; \
	VPMOVMSKB Y7, out

// It loads 64 bytes whatever the length, which is safe within a page. Near the
// end of one it leaves the work to the portable twin.
//
// func classify(s string) (spaces, leads uint64)
TEXT ·classify(SB), NOSPLIT, $0-32
	MOVQ  s_base+0(FP), SI
	MOVQ  s_len+8(FP), CX
	CMPB  ·hasAVX2(SB), $0
	JEQ   portable
	LEAL  64(SI), AX
	TESTL $0xfc0, AX
	JZ    nearPageEnd

load:
	VMOVDQU        (SI), Y0
	VMOVDQU        32(SI), Y1
	VBROADCASTI128 spaceTable<>(SB), Y2
	SPACES(Y0, AX)
	SPACES(Y1, DX)
	SHLQ           $32, DX
	ORQ            DX, AX
	VPOR           Y0, Y1, Y6
	VPMOVMSKB      Y6, BX
	TESTL          BX, BX
	JNZ            notASCII

finish:
	VZEROUPPER
	MOVQ    $-1, DX              // the places past the end
	SHLQ    CX, DX
	XORL    DI, DI
	CMPQ    CX, $64
	CMOVQCC DI, DX
	ORQ     DX, AX
	NOTQ    DX
	ANDQ    DX, BX
	MOVQ    AX, spaces+16(FP)
	MOVQ    BX, leads+24(FP)
	RET

notASCII:
	VBROADCASTI128 leadTable<>(SB), Y3
	VPBROADCASTD   bytes<>+0(SB), Y4
	VPBROADCASTD   bytes<>+4(SB), Y5
	LEADS(Y0, BX)
	LEADS(Y1, DI)
	SHLQ           $32, DI
	ORQ            DI, BX
	JMP            finish

nearPageEnd:
	CMPQ CX, $64
	JCC  load

portable:
	JMP ·classifyPortable(SB)
