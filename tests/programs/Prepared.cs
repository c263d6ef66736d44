// Delegates that point straight at code, not at a precode, and calls that wait inside the framework's precompiled code.
// Run it with tiered compilation off.
using System;
using System.IO;
using System.IO.Pipes;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

namespace Prepared
{
    internal sealed class Held
    {
        public Delegate Compiled, Precompiled;
    }

    internal sealed class Label
    {
        public override string ToString() => "label";
    }

    internal static class Program
    {
        private static readonly Held Delegates = new Held();
        private static readonly AnonymousPipeServerStream Silent = new AnonymousPipeServerStream(PipeDirection.In);
        private static Task[] waiting;

        private static Delegate Straight(object target)
        {
            Func<string> usual = target.ToString;
            GC.KeepAlive(usual());
            // A precode jumps through a cell that lies one page of precodes after it.
            IntPtr precode = usual.Method.MethodHandle.GetFunctionPointer();
            IntPtr code = Marshal.ReadIntPtr(precode, Math.Max(16384, Environment.SystemPageSize));
            return (Delegate)Activator.CreateInstance(typeof(Func<string>), target, code);
        }

        private static async Task Read()
        {
            using StreamReader reader = new StreamReader(Silent);
            GC.KeepAlive(await reader.ReadToEndAsync());
        }

        private static void Main()
        {
            Delegates.Compiled = Straight(new Label());
            Delegates.Precompiled = Straight(new Version(1, 2));
            waiting = [Read()];
            Thread.Sleep(200);
            Console.WriteLine("ready");
            Console.ReadLine();
            GC.KeepAlive(waiting);
        }
    }
}
