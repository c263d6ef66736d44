// Takes memory, threads, files, handles and assemblies when told to, a known amount of each.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Occupying
{
    internal static unsafe class Program
    {
        private const int Page = 4096;
        private const int MiB = 1 << 20;
        private const int NoAccess = 0;
        private const int Readable = 1;
        private const int Writable = 3;
        private const int Private = 0x2;
        private const int Anonymous = 0x22;
        private const int NoClaimOnSwap = 0x4000;
        private const int SetDumpable = 4;
        private const int UseHugePages = 14;

        private static readonly char[] Space = { ' ' };
        private static readonly List<object> Kept = new List<object>();
        private static readonly List<GCHandle> Handles = new List<GCHandle>();
        private static int sum;

        [DllImport("libc")]
        private static extern byte* mmap(byte* address, long size, int access, int flags, int file, long offset);

        [DllImport("libc")]
        private static extern int munmap(byte* address, long size);

        [DllImport("libc")]
        private static extern int mprotect(byte* address, long size, int access);

        [DllImport("libc")]
        private static extern int madvise(byte* address, long size, int advice);

        [DllImport("libc")]
        private static extern int prctl(int option, long value, long third, long fourth, long fifth);

        private static byte* Write(byte* memory, long size)
        {
            for (long at = 0; at < size; at += Page)
            {
                memory[at] = 1;
            }

            return memory;
        }

        private static void Read(byte* memory, long size)
        {
            for (long at = 0; at < size; at += Page)
            {
                sum += memory[at];
            }
        }

        private static byte* Map(long size)
        {
            return mmap(null, size, Writable, Anonymous | NoClaimOnSwap, -1, 0);
        }

        private static void Repeat(int count, Action action)
        {
            for (int i = 0; i < count; i++)
            {
                action();
            }
        }

        private static void Malloc(int count, int size)
        {
            Repeat(count, () => Write((byte*)Marshal.AllocHGlobal(size), size));
        }

        private static void RunOnThread(Action action)
        {
            var thread = new Thread(() => action());
            thread.Start();
            thread.Join();
        }

        private static void StartThread(int touchedBytes)
        {
            var hasTouched = new SemaphoreSlim(0);
            var thread = new Thread(
                () =>
                {
                    byte* room = stackalloc byte[touchedBytes];
                    Write(room, touchedBytes);
                    hasTouched.Release();
                    Thread.Sleep(Timeout.Infinite);
                },
                touchedBytes + MiB);
            thread.IsBackground = true;
            thread.Start();
            hasTouched.Wait();
        }

        private static void MapFile(string path)
        {
            using (FileStream file = File.OpenRead(path))
            {
                int descriptor = (int)file.SafeFileHandle.DangerousGetHandle();
                Read(mmap(null, file.Length, Readable, Private, descriptor, 0), file.Length);
            }
        }

        private static byte[] WrittenArray(int size)
        {
            byte[] array = new byte[size];
            fixed (byte* start = array)
            {
                Write(start, size);
            }

            return array;
        }

        // Each has a type with a method that runs once, and so is compiled.
        private static void Emit()
        {
            var name = new AssemblyName("Emitted" + Kept.Count);
            ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(name, AssemblyBuilderAccess.Run).DefineDynamicModule("Emitted");
            TypeBuilder type = module.DefineType("Maker");
            ILGenerator code = type.DefineMethod("Make", MethodAttributes.Public | MethodAttributes.Static).GetILGenerator();
            MethodInfo callee = typeof(Environment).GetMethod("get_TickCount");
            Repeat(1000, () =>
            {
                code.Emit(OpCodes.Call, callee);
                code.Emit(OpCodes.Pop);
            });
            code.Emit(OpCodes.Ret);
            MethodInfo method = type.CreateType().GetMethod("Make");
            Kept.Add(method);
            ((Action)method.CreateDelegate(typeof(Action)))();
        }

        private static void MakeDynamicMethod()
        {
            var method = new DynamicMethod("Nothing", null, Type.EmptyTypes);
            method.GetILGenerator().Emit(OpCodes.Ret);
            Kept.Add(method.CreateDelegate(typeof(Action)));
        }

        // Frees handles, collects, and maps and unmaps memory, for ever.
        private static void Churn()
        {
            while (true)
            {
                List<GCHandle> handles = Enumerable.Range(0, 30000).Select(_ => GCHandle.Alloc(Kept)).ToList();
                handles.ForEach(handle => handle.Free());
                GC.Collect();
                Repeat(20, () => sum += munmap(Write(Map(MiB), MiB), MiB));
                Repeat(20, () => Marshal.FreeHGlobal((IntPtr)Write((byte*)Marshal.AllocHGlobal(40 * MiB), MiB)));
                RunOnThread(() => Malloc(1, 100));
            }
        }

        private static void TakeMemory(string kind, int size)
        {
            switch (kind)
            {
                case "small-chunks":
                    RunOnThread(() => Malloc(size / Page, Page - 16));
                    break;
                case "large-chunks":
                    Malloc(size / MiB, MiB - 64);
                    break;
                case "untouched-chunk":
                    Kept.Add(Marshal.AllocHGlobal(size));
                    break;
                case "array":
                    Kept.Add(WrittenArray(size));
                    break;
                case "untouched-array":
                    Kept.Add(new byte[size]);
                    break;
                case "mapping":
                    Write(mmap(null, size, Writable, Anonymous, -1, 0), size);
                    break;
                case "huge-pages":
                    byte* memory = Map(size);
                    sum += madvise(memory, size, UseHugePages);
                    Write(memory, size);
                    break;
                case "zeros":
                    Read(Map(size), size);
                    break;
                case "unreadable":
                    sum += mprotect(Write(Map(size), size), size, NoAccess);
                    break;
                default:
                    throw new ArgumentException(kind);
            }
        }

        private static void Obey(string[] words)
        {
            int count = int.Parse(words[1], System.Globalization.CultureInfo.InvariantCulture);
            switch (words[0])
            {
                case "threads":
                    Repeat(count, () => StartThread(MiB));
                    break;
                case "files":
                    Repeat(count, () => Kept.Add(File.OpenRead(typeof(Program).Assembly.Location)));
                    break;
                case "sockets":
                    Repeat(count, () => Kept.Add(new Socket(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified)));
                    break;
                case "handles":
                    var type = (GCHandleType)Enum.Parse(typeof(GCHandleType), words[2]);
                    Repeat(count, () => Handles.Add(GCHandle.Alloc(new byte[1], type)));
                    break;
                case "free-handles":
                    Handles.GetRange(Handles.Count - count, count).ForEach(handle => handle.Free());
                    Handles.RemoveRange(Handles.Count - count, count);
                    break;
                case "pairs":
                    var table = new ConditionalWeakTable<object, object>();
                    Kept.Add(table);
                    Repeat(count, () =>
                    {
                        Kept.Add(new object());
                        table.Add(Kept.Last(), Kept);
                    });
                    break;
                case "emit":
                    Repeat(count, Emit);
                    break;
                case "dynamic-methods":
                    Repeat(count, MakeDynamicMethod);
                    break;
                case "load":
                    Repeat(count, () => Kept.Add(Assembly.Load(File.ReadAllBytes(words[2]))));
                    break;
                case "map-file":
                    Repeat(count, () => MapFile(words[2]));
                    break;
                case "collect":
                    Repeat(count, GC.Collect);
                    GC.WaitForPendingFinalizers();
                    break;
                case "dumpable":
                    sum += prctl(SetDumpable, count, 0, 0, 0);
                    break;
                case "reserve-gib":
                    byte* reserved = Map((long)count << 30);
                    *reserved = 1;
                    Kept.Add((IntPtr)reserved);
                    break;
                case "churn":
                    Repeat(count, () => new Thread(Churn) { IsBackground = true }.Start());
                    break;
                default:
                    TakeMemory(words[0], count * MiB);
                    break;
            }
        }

        private static void Main()
        {
            Console.WriteLine("ready");
            for (string line = Console.ReadLine(); line != null; line = Console.ReadLine())
            {
                Obey(line.Split(Space, 3));
                Console.WriteLine("done");
            }
        }
    }
}
