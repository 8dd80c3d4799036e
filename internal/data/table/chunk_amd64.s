//go:build !purego

#include "textflag.h"

// Each string is loaded as 16 bytes and masked. Reading past its end is safe
// within its page; a string that starts near the end of one is copied instead.
//
// func packStrings(codes []code, hashes []uint64, keys Keys, slots []uint32) (anyLong bool)
TEXT ·packStrings(SB), NOSPLIT, $0-97
	MOVQ codes_base+0(FP), DI
	MOVQ codes_len+8(FP), CX
	MOVQ hashes_base+24(FP), R11
	MOVQ keys_first+48(FP), SI
	MOVQ keys_stride+56(FP), R8
	MOVQ slots_base+72(FP), R12
	MOVQ slots_len+80(FP), R13
	DECL R13
	LEAQ ·packMasks(SB), R9
	XORQ R10, R10                // all lengths, ORed
	LEAQ (R11)(CX*8), R11
	NEGQ CX                      // counts up to zero
	JZ   done

next:
	MOVQ  (SI), DX               // the string's bytes
	MOVQ  8(SI), BX              // and length
	ORQ   BX, R10
	ANDL  $15, BX
	JZ    bytewise               // an empty string may point anywhere
	LEAL  16(DX), AX
	TESTL $0xff0, AX
	JZ    bytewise

load:
	SHLL $5, BX
	MOVQ (DX), AX
	MOVQ 8(DX), DX
	ANDQ (R9)(BX*1), AX
	ANDQ 8(R9)(BX*1), DX
	ORQ  16(R9)(BX*1), DX
	MOVQ AX, (DI)
	MOVQ DX, 8(DI)
	XORQ ·seedLo(SB), AX
	XORQ ·seedHi(SB), DX
	MULQ DX
	XORQ DX, AX
	MOVQ AX, (R11)(CX*8)
	ANDL R13, AX
	PREFETCHT0 (R12)(AX*4)       // which never faults, even with no slots
	ADDQ R8, SI
	ADDQ $16, DI
	INCQ CX
	JNZ  next

done:
	CMPQ  R10, $15
	SETHI anyLong+96(FP)
	RET

bytewise:
	XORL AX, AX

byte:
	CMPL AX, BX
	JEQ  copied
	MOVB (DX)(AX*1), R14
	MOVB R14, (DI)(AX*1)
	INCL AX
	JMP  byte

copied:
	MOVQ DI, DX
	JMP  load

// The first loop only starts the loads of the entries that the second compares.
//
// func matchHomes(ids []ID, misses []int32, hashes []uint64, codes []code, slots []uint32, entries Keys) int
TEXT ·matchHomes(SB), NOSPLIT, $0-152
	MOVQ  ids_base+0(FP), DI
	MOVQ  ids_len+8(FP), R13
	MOVQ  hashes_base+48(FP), SI
	MOVQ  slots_base+96(FP), R10
	MOVQ  slots_len+104(FP), R11
	MOVQ  entries_first+120(FP), R12
	MOVQ  entries_stride+128(FP), R14
	DECL  R11                        // the mask
	XORL  CX, CX
	XORL  BX, BX                     // how many misses
	TESTQ R13, R13
	JZ    done

home:
	MOVL       (SI)(CX*8), DX
	MOVL       DX, R8
	ANDL       R11, R8
	MOVL       (R10)(R8*4), AX
	INCL       R8
	ANDL       R11, R8
	XORL       AX, DX
	CMPL       DX, R11               // above the mask if the tags differ
	CMOVLHI    (R10)(R8*4), AX
	ANDL       R11, AX
	MOVL       AX, (DI)(CX*4)
	IMULQ      R14, AX
	PREFETCHT0 -8(R12)(AX*1)         // the end of the value
	PREFETCHT0 15(R12)(AX*1)         // and of the code
	INCQ       CX
	CMPQ       CX, R13
	JNE        home

	MOVQ misses_base+24(FP), R8
	MOVQ codes_base+72(FP), R9
	XORL CX, CX

match:
	MOVL  (DI)(CX*4), AX
	IMULQ R14, AX
	MOVQ  (R9), DX
	MOVQ  8(R9), SI
	XORQ  (R12)(AX*1), DX
	XORQ  8(R12)(AX*1), SI
	ORQ   SI, DX
	MOVL  CX, (R8)(BX*4)
	NEGQ  DX                         // sets the carry if the codes differ
	ADCQ  $0, BX
	ADDQ  $16, R9
	INCQ  CX
	CMPQ  CX, R13
	JNE   match

done:
	MOVQ BX, ret+144(FP)
	RET
