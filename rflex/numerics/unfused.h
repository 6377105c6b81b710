/* For Microsoft's compiler, which before Visual Studio 2022 fuses multiplications and additions under /fp:precise. */
#pragma fp_contract(off)
