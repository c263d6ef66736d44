// A process whose sandbox lets it start threads but no processes.
using System;
using System.Runtime.InteropServices;

static unsafe class NoFork
{
    record struct Instruction(ushort Code, byte IfTrue, byte IfFalse, uint Value);
    struct Filter { public ushort Length; public Instruction* Instructions; }

    [DllImport("libc")] static extern int prctl(int option, nint a, nint b, nint c, nint d);
    [DllImport("libc")] static extern int syscall(nint number, nint a, nint b, void* c);

    static int Main()
    {
        const ushort Load = 0x20, JumpIfEqual = 0x15, JumpIfSet = 0x45, Return = 0x06;
        const uint CloneThread = 0x10000, Refuse = 0x50001, Allow = 0x7fff0000;
        const int NoNewPrivileges = 38, SetFilter = 1, OnAllThreads = 1;
        bool isArm = RuntimeInformation.ProcessArchitecture == Architecture.Arm64;
        Instruction* instructions = stackalloc Instruction[] {
            new(Load, 0, 0, 0), new(JumpIfEqual, 0, 3, isArm ? 220u : 56u), // clone
            new(Load, 0, 0, 16), new(JumpIfSet, 1, 0, CloneThread),
            new(Return, 0, 0, Refuse), new(Return, 0, 0, Allow),
        };
        var filter = new Filter { Length = 6, Instructions = instructions };
        if (prctl(NoNewPrivileges, 1, 0, 0, 0) != 0 || syscall(isArm ? 277 : 317, SetFilter, OnAllThreads, &filter) != 0)
            return 1;
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
        return 0;
    }
}
