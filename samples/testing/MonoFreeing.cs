// Drops known numbers of objects before collections of each kind. Each line names one case.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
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

        static object[] Make(int count, Func<object> make) => Enumerable.Range(0, count).Select(_ => make()).ToArray();

        static void Young()
        {
            GC.Collect(0);
            Apart(() => { Make(700, () => new Brief()); kept.Add(Make(300, () => new Lasting())); });
            GC.Collect(0);
        }

        static void Old(int count, Func<object> make)
        {
            Apart(() => Held = Make(count, make));
            GC.Collect(0);
            Held = null;
            GC.Collect(0);
            GC.Collect();
        }

        static void Finalize(int count)
        {
            GC.Collect(0);
            Apart(() => Make(count, () => new Finalizable()));
            GC.Collect(0);
            GC.WaitForPendingFinalizers();
            // The finalizer thread's stack may still name the last one; give it another.
            Apart(() => new WeakReference(new object()));
            GC.Collect();
        }

        // Fills the old space until the runtime has run two major collections of its own accord.
        static void Concurrent()
        {
            Apart(() => Held = Make(5000, () => new Floating()));
            GC.Collect(0);
            Held = null;
            var recent = new object[100000];
            for (int before = GC.CollectionCount(1), i = 0; GC.CollectionCount(1) < before + 3; i++)
                recent[i % recent.Length] = new Filler[10];
        }

        static void Main()
        {
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null; Console.WriteLine(GC.CollectionCount(0) + GC.CollectionCount(1)))
            {
                switch (line)
                {
                    case "minor": GC.Collect(0); break;
                    case "major": GC.Collect(); break;
                    case "young": Young(); break;
                    case "old": Old(1200, () => new Aged()); break;
                    case "large": Old(7, () => new Page[5000]); break;
                    case "finalizable": Finalize(400); break;
                    case "threads": Apart(() => { for (int i = 0; i < 250000; i++) Held = new Shared(); Held = null; }, 4); GC.Collect(); break;
                    case "concurrent": Concurrent(); break;
                    case "ballast": Apart(() => { Ballast chain = null; for (int i = 0; i < 300000; i++) chain = new Ballast { Next = chain }; kept.Add(chain); }); break;
                    // Objects that are born in the old space.
                    case "direct": Apart(() => { for (int i = 0; i < 50; i++) kept.Add(new Thread(() => { })); kept.Add(new Page[5000]); string.Intern("made " + kept.Count); }); break;
                }
            }
        }
    }
}
