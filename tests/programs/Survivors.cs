// Keeps a known amount from each of a few methods, and drops more of the same classes from others.
using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.Globalization;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Survivors
{
    [StructLayout(LayoutKind.Sequential, Size = 984)]
    struct Padding
    {
    }

    // 1,000 bytes on both runtimes.
    sealed class Order
    {
        public Padding Padding;
    }

    sealed class Rare
    {
    }

    static class Program
    {
        static readonly List<object> Kept = new List<object>(200000);
        static readonly object[] Latest = new object[1];

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void KeepOrder() => Kept.Add(new Order());

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void DropOrder() => Latest[0] = new Order();

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void KeepPhoto() => Kept.Add(NewPhoto(300000));

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void DropPhoto() => Latest[0] = NewPhoto(300000);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void KeepThumbnail() => Kept.Add(NewPhoto(90000));

        // Where it can, it leaves the pages untouched, so that gigabytes cost little.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static byte[] NewPhoto(int size)
        {
#if MONO
            return new byte[size];
#else
            return GC.AllocateUninitializedArray<byte>(size);
#endif
        }

#line hidden
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void KeepHidden() => Kept.Add(new decimal[200000]);
#line default

        static readonly Dictionary<string, Action> Steps = new Dictionary<string, Action>
        {
            ["keep-order"] = KeepOrder,
            ["drop-order"] = DropOrder,
            ["keep-photo"] = KeepPhoto,
            ["drop-photo"] = DropPhoto,
            ["keep-thumbnail"] = KeepThumbnail,
            ["keep-hidden"] = KeepHidden,
            ["clear"] = () => Kept.Clear(),
            ["collect"] = () => GC.Collect(),
            ["clear-orders"] = () => Kept.RemoveAll(kept => kept is Order),
#if MONO
            ["load-domain"] = LoadDomain,
            ["unload-domain"] = () => AppDomain.Unload(domain),
#endif
        };

#if MONO
        static AppDomain domain;

        // It has statics of its own.
        static void LoadDomain()
        {
            domain = AppDomain.CreateDomain("Plugin");
            domain.DoCallBack(KeepManyOrders);
        }

        static void KeepManyOrders() => Serve(new[] { "keep-order", "20000" });

        [DllImport("__Internal")]
        static extern IntPtr mono_gchandle_get_target(uint handle);

        static uint highestHandle;

        // The weak handles that track resurrection, and whose object is still there. Their numbers
        // are 8 apart, and asking for one past the table's end aborts the runtime. New ones follow
        // the last, and so show how far the table goes.
        static int CountHandles()
        {
            var own = new GCHandle[10000];
            for (int i = 0; i < own.Length; i++)
                own[i] = GCHandle.Alloc(Kept, GCHandleType.WeakTrackResurrection);
            foreach (GCHandle handle in own)
            {
                highestHandle = Math.Max(highestHandle, (uint)GCHandle.ToIntPtr(handle));
                handle.Free();
            }
            int count = 0;
            for (uint handle = highestHandle % 8; handle <= highestHandle; handle += 8)
                count += mono_gchandle_get_target(handle) != IntPtr.Zero ? 1 : 0;
            return count;
        }
#else
        sealed class HandleListener : EventListener
        {
            public readonly SemaphoreSlim Heard = new SemaphoreSlim(0);
            public int Count;

            protected override void OnEventSourceCreated(EventSource eventSource)
            {
                if (eventSource.Name == "Microsoft-Windows-DotNETRuntime")
                    EnableEvents(eventSource, EventLevel.Informational, (EventKeywords)1);
            }

            protected override void OnEventWritten(EventWrittenEventArgs eventData)
            {
                int at = eventData.PayloadNames.IndexOf("GCHandleCount");
                if (at < 0)
                    return;
                Count = (int)(uint)eventData.Payload[at];
                Heard.Release();
            }
        }

        // All handles, as the collector counts them.
        static int CountHandles()
        {
            using (var listener = new HandleListener())
            {
                GC.Collect(0);
                listener.Heard.Wait();
                return listener.Count;
            }
        }
#endif

        // "STEP COUNT", or "handles".
        static string Serve(string[] words)
        {
            if (words[0] == "handles")
                return CountHandles().ToString(CultureInfo.InvariantCulture);
            for (int i = int.Parse(words[1], CultureInfo.InvariantCulture); i > 0; i--)
                Steps[words[0]]();
            Latest[0] = null;
            return "done";
        }

        static void Main()
        {
            for (int i = 0; i < 40; i++)
                Kept.Add(new Rare());
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                // A thread that has ended leaves no stale word on a stack.
                string answer = null;
                var worker = new Thread(() => answer = Serve(line.Split(' ')));
                worker.Start();
                worker.Join();
                Console.WriteLine(answer);
            }
        }
    }
}
