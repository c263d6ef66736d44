// Drops known numbers of objects before collections of each kind. Each line names one case.
// The answer is the number of collections so far, and how many of the objects that the case made are
// gone: a stale word on a stack can keep one for a collection longer.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Freeing
{
    class Brief { public long Value; }   // 24 bytes
    class Lasting { public long Value; }
    class Aged { public long Value; }
    class Shared { public long Value; }
    class Ballast { public Ballast Next; }
    class Floating { public long Value; }
    class Finalizable { public long Value; ~Finalizable() { Value = 0; } }
    struct Page { public long Value; }
    struct Filler { public long Value; }

    static class Program
    {
        static readonly List<object> kept = new List<object>();
        static readonly List<GCHandle> watched = new List<GCHandle>();
        public static object Held;

        // SGen takes any word on a stack for a reference, so work is done on threads that end.
        static void Apart(Action work, int threadCount = 1)
        {
            var threads = Enumerable.Range(0, threadCount).Select(_ => new Thread(() => { work(); Scrub(); })).ToList();
            threads.ForEach(thread => thread.Start());
            threads.ForEach(thread => thread.Join());
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static unsafe void Scrub()
        {
            long* words = stackalloc long[8192];
            for (int i = 0; i < 8192; i++)
                words[i] = 0;
        }

        static void Collect(int generation) => Apart(() => { Scrub(); GC.Collect(generation); });

        static object[] Make(int count, Func<object> make)
        {
            var made = new object[count];
            for (int i = 0; i < count; i++)
                watched.Add(GCHandle.Alloc(made[i] = make(), GCHandleType.WeakTrackResurrection));
            return made;
        }

        static int CountGone()
        {
            int gone = 0;
            if (watched.Count > 0)
                Apart(() => gone = watched.Count(handle => handle.Target == null));
            watched.ForEach(handle => handle.Free());
            watched.Clear();
            return gone;
        }

        static void Young()
        {
            Collect(0);
            Apart(() => { Make(700, () => new Brief()); kept.Add(Make(300, () => new Lasting())); });
            Collect(0);
        }

        static void Old(int count, Func<object> make)
        {
            Apart(() => Held = Make(count, make));
            Collect(0);
            Held = null;
            Collect(0);
            Collect(2);
        }

        static void Finalize(int count)
        {
            Collect(0);
            Apart(() => Make(count, () => new Finalizable()));
            Collect(0);
            GC.WaitForPendingFinalizers();
            Collect(2);
        }

        // Fills the old space until the runtime has run two major collections of its own accord.
        static void Concurrent()
        {
            Apart(() => Held = Make(5000, () => new Floating()));
            Collect(0);
            Held = null;
            var recent = new object[100000];
            for (int before = GC.CollectionCount(1), i = 0; GC.CollectionCount(1) < before + 3; i++)
                recent[i % recent.Length] = new Filler[10];
        }

        static void Main()
        {
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("{0} {1}", GC.CollectionCount(0) + GC.CollectionCount(1), CountGone()))
            {
                switch (line)
                {
                    case "minor": GC.Collect(0); break;
                    case "major": GC.Collect(); break;
                    case "young": Young(); break;
                    case "old": Old(1200, () => new Aged()); break;
                    case "large": Old(7, () => new Page[5000]); break;
                    case "finalizable": Finalize(400); break;
                    case "threads": Apart(() => { for (int i = 0; i < 250000; i++) Held = new Shared(); Held = null; }, 4); Collect(2); break;
                    // Over 4 GiB of pages that nothing touches.
                    case "huge": kept.Add(new Page[540000000]); kept.Add(new Page[2, 3]); break;
                    case "concurrent": Concurrent(); break;
                    case "ballast": Apart(() => { Ballast chain = null; for (int i = 0; i < 300000; i++) chain = new Ballast { Next = chain }; kept.Add(chain); }); break;
                    // Objects that are born in the old space.
                    case "direct": Apart(() => { for (int i = 0; i < 50; i++) kept.Add(new Thread(() => { })); kept.Add(new Page[5000]); string.Intern("made " + kept.Count); }); break;
                }
            }
        }
    }
}
