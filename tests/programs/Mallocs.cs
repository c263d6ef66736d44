// Uses malloc in known ways, one for each line of stdin, and tells glibc's own totals.
using System;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Runtime.InteropServices;
using System.Threading;

namespace Mallocs
{
    // Holds a chunk that holds the pointers to others.
    internal sealed class Tree
    {
        internal IntPtr Root;
    }

    // Its chunk points at a list that a library's variable leads to.
    internal sealed class Bystander
    {
        internal IntPtr Own;
    }

    internal sealed class Disposed : SafeHandle
    {
        internal Disposed(IntPtr chunk)
            : base(IntPtr.Zero, true) => SetHandle(chunk);

        public override bool IsInvalid => false;

        protected override bool ReleaseHandle()
        {
            Program.free(handle);
            return true;
        }
    }

    internal static class Program
    {
        private static readonly List<object> Kept = new List<object>();
        private static readonly ManualResetEvent Never = new ManualResetEvent(false);
        private static volatile bool stops;
        private static long rounds;

        [StructLayout(LayoutKind.Sequential)]
        private struct Totals
        {
            internal long Arena, FreeChunks, FastChunks, MappedChunks, Mapped, Unused, Fast, Used, Free, Top;
        }

        [StructLayout(LayoutKind.Sequential)]
        private struct OldTotals
        {
            internal int Arena, FreeChunks, FastChunks, MappedChunks, Mapped, Unused, Fast, Used, Free, Top;
        }

        [DllImport("libc")]
        private static extern Totals mallinfo2();

        [DllImport("libc")]
        private static extern OldTotals mallinfo();

        [DllImport("libc")]
        private static extern IntPtr gnu_get_libc_version();

        [DllImport("libc")]
        private static extern IntPtr malloc(long size);

        [DllImport("libc")]
        private static extern IntPtr realloc(IntPtr chunk, long size);

        [DllImport("libc")]
        private static extern IntPtr memalign(long alignment, long size);

        [DllImport("libc")]
        internal static extern void free(IntPtr chunk);

        [DllImport("libc")]
        private static extern IntPtr memset(IntPtr chunk, int value, long size);

        [DllImport("libc")]
        private static extern int mallopt(int option, int value);

        [DllImport("libc")]
        private static extern IntPtr sbrk(long change);

        [DllImport("libc")]
        private static extern IntPtr mmap(IntPtr at, long size, int access, int flags, int file, long offset);

        [DllImport("libc")]
        private static extern int on_exit(IntPtr function, IntPtr argument);

        [DllImport("libdl.so.2")]
        private static extern IntPtr dlsym(IntPtr library, byte[] name);

        private static IntPtr Filled(long size) => memset(malloc(size), 0, size);

        private static void Repeat(long count, Action action)
        {
            for (long i = 0; i < count; i++)
                action();
        }

        // The runtime keeps pointers to what it has unmapped or freed, and one of them would claim a
        // chunk that came to lie there. So all such places are taken first.
        private static void Leak(long count, long size, Func<long, IntPtr> allocate)
        {
            for (int i = 0; i < 4000; i++)
                mmap(IntPtr.Zero, 256 << 10, 0, 0x22, -1, 0);
            allocate(1000); // for the JIT, which frees more
            for (int i = 0; i < 4000; i++)
                Filled(1000);
            for (long i = 0; i < count; i++)
                allocate(size);
        }

        // For a process whose malloc clears each new chunk, which would touch these.
        private static void LeakUntouched(long count, long size)
        {
            const int Perturb = -6, WithZeros = 255;
            _ = mallopt(Perturb, 0);
            Leak(count, size, malloc);
            _ = mallopt(Perturb, WithZeros);
        }

        private static string Books()
        {
            try
            {
                Totals totals = mallinfo2();
                return $"{totals.Used + totals.Mapped} {totals.Free} {totals.Fast}";
            }
            catch (EntryPointNotFoundException)
            {
                OldTotals totals = mallinfo();
                return $"{totals.Used + totals.Mapped} {totals.Free} {totals.Fast}";
            }
        }

        // The thread stays, and so do its arena and its cache.
        private static void OnThread(Action action)
        {
            var done = new ManualResetEvent(false);
            new Thread(() =>
            {
                action();
                done.Set();
                Never.WaitOne();
            })
            { IsBackground = true }.Start();
            done.WaitOne();
        }

        // The last chunk stays, so that malloc cannot give the others back.
        private static void FreeBelowOne(long count, long size)
        {
            var chunks = new IntPtr[count];
            for (int i = 0; i < count; i++)
                chunks[i] = Filled(size);
            Filled(size);
            Array.ForEach(chunks, free);
            Array.Clear(chunks, 0, chunks.Length);
        }

        private static IntPtr Chain(long count, long size)
        {
            IntPtr head = IntPtr.Zero;
            for (long i = 0; i < count; i++)
            {
                IntPtr link = Filled(size);
                Marshal.WriteIntPtr(link, head);
                head = link;
            }
            return head;
        }

        private static void ShareChain(long count, long size)
        {
            IntPtr head = Chain(count, size), own = Filled(size), middle = head;
            Repeat(10, () => middle = Marshal.ReadIntPtr(middle));
            Marshal.WriteIntPtr(own, middle);
            middle = IntPtr.Zero;
            Kept.Add(new Bystander { Own = own });
            if (on_exit(dlsym(IntPtr.Zero, System.Text.Encoding.ASCII.GetBytes("getpid\0")), head) != 0)
                throw new InvalidOperationException("on_exit failed");
        }

        private static void ReuseDisposed(long size)
        {
            // The runtime's own malloc can get in between, as when it compiles a method.
            for (int attempt = 0; attempt < 100; attempt++)
            {
                var wrapper = new Disposed(Filled(size));
                wrapper.Dispose();
                if (Filled(size) == wrapper.DangerousGetHandle())
                {
                    Kept.Add(wrapper);
                    return;
                }
            }
            throw new InvalidOperationException("the chunk was not used again");
        }

        private static void Deflate()
        {
            var stream = new DeflateStream(Stream.Null, CompressionLevel.Optimal);
            var noise = new byte[40000];
            new Random(1).NextBytes(noise);
            stream.Write(noise, 0, noise.Length);
            Kept.Add(stream);
        }

        // Each chunk carries its slot's number, which must still be there when it is replaced.
        private static void Churn(int seed)
        {
            var random = new Random(seed);
            var chunks = new IntPtr[300];
            for (long round = 1; !stops; round++)
            {
                int slot = random.Next(chunks.Length), kind = random.Next(100);
                long size = 8 + random.Next(kind < 60 ? 120 : kind < 90 ? 2000 : kind < 99 ? 30000 : 400000);
                if (chunks[slot] != IntPtr.Zero && Marshal.ReadInt64(chunks[slot]) != slot)
                    Environment.FailFast("a chunk was overwritten");
                if (round % 5 != 0)
                    free(chunks[slot]);
                chunks[slot] = round % 5 == 0 ? realloc(chunks[slot], size)
                    : round % 17 == 0 ? memalign(256, size) : malloc(size);
                Marshal.WriteInt64(chunks[slot], slot);
                if (round % 300 != 0)
                    continue;
                Interlocked.Increment(ref rounds);
                Thread.Sleep(20);
            }
        }

        private static string Run(string command, long count, long size)
        {
            switch (command)
            {
                case "books": return Books();
                case "version": return Marshal.PtrToStringAnsi(gnu_get_libc_version());
                case "rounds": return $"{Interlocked.Read(ref rounds)}";
                case "leak": Leak(count, size, Filled); break;
                case "leak-on-thread": OnThread(() => Leak(count, size, Filled)); break;
                case "leak-untouched": LeakUntouched(count, size); break;
                case "leak-aligned": Leak(count, size, bytes => memset(memalign(4096, bytes), 0, bytes)); break;
                case "free": OnThread(() => FreeBelowOne(count, size)); break;
                case "trees": Repeat(count, () => Kept.Add(new Tree { Root = Chain(6, size) })); break;
                case "share": ShareChain(count, size); break;
                case "reuse": Repeat(count, () => ReuseDisposed(size)); break;
                case "deflate": Repeat(count, Deflate); break;
                case "churn": Repeat(count, () => new Thread(() => Churn(Environment.CurrentManagedThreadId)).Start()); break;
                // A mapping in the way of `brk` makes the main arena go on elsewhere.
                case "block-brk": mmap(sbrk(0), 4096, 0, 0x32, -1, 0); break;
                // The header of a mapped chunk that is not on malloc's books, as while one is freed.
                case "feign": Repeat(count, () => Marshal.WriteInt64(mmap(IntPtr.Zero, size, 3, 0x22, -1, 0), 8, size | 2)); break;
                // As another layout would look: a size that leads nowhere, in a chunk that stays.
                case "spoil": Marshal.WriteInt64(Filled(size), -8, 0x19); break;
                default: throw new ArgumentException(command);
            }
            return "ok";
        }

        private static void Main()
        {
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                string[] words = (line + " 0 0").Split(' ');
                Console.WriteLine(Run(words[0], Convert.ToInt64(words[1], 10), Convert.ToInt64(words[2], 10)));
            }
            stops = true;
        }
    }
}
