// One class for each way of being held, so that the path to it is known line for line.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shapes.Billing
{
    internal sealed class Address { }
}

namespace Shapes.Shipping
{
    internal sealed class Address { }
}

namespace Shapes
{
    internal sealed class InList { }

    internal sealed class InDictionary { }

    internal sealed class InTable { }

    internal sealed class InQueue { }

    internal sealed class InLinkedList { }

    internal sealed class InSorted { }

    internal sealed class Link
    {
        public Link Next { get; set; }
    }

    internal sealed class InInnerList { }

    internal sealed class InAsyncMethod { }

    internal sealed class InIterator { }

    internal sealed class InClosure { }

    internal sealed class Currency { }

    internal sealed class Subscriber
    {
        public void OnChanged(object sender, EventArgs arguments) => GC.KeepAlive(this);
    }

    internal sealed class Order
    {
        public byte[] Lines { get; } = new byte[1000];

        public Currency Currency { get; set; }
    }

    internal sealed class Customer
    {
        public string Name { get; set; }
    }

    internal static class Program
    {
        private static readonly Dictionary<int, InDictionary> ById = new Dictionary<int, InDictionary>();
        private static readonly ConcurrentDictionary<int, InTable> Table = new ConcurrentDictionary<int, InTable>();
        private static readonly ConcurrentQueue<InQueue> Waiting = new ConcurrentQueue<InQueue>();
        private static readonly LinkedList<InLinkedList> Chain = new LinkedList<InLinkedList>();
        private static readonly Dictionary<int, List<InInnerList>> Lists = new Dictionary<int, List<InInnerList>>();
        private static readonly SortedDictionary<int, InSorted> Sorted = new SortedDictionary<int, InSorted>();
        private static readonly Link[] Heads = new Link[2];
        private static readonly TaskCompletionSource<int> Never = new TaskCompletionSource<int>();
        private static readonly List<Order> Open = new List<Order>();
        private static readonly HashSet<Order> Audited = new HashSet<Order>();
        private static readonly List<object> Addresses = new List<object>();
        private static readonly Customer Regular = new Customer { Name = new string('n', 3) + "\tend" };
        private static IEnumerator<int> walk;
        private static Action later;

        private static event EventHandler Changed;

        private static List<InList> Listed { get; } = new List<InList>();

        private static async Task Send()
        {
            var payload = new InAsyncMethod();
            await Never.Task;
            GC.KeepAlive(payload);
        }

        private static IEnumerable<int> Walk()
        {
            var position = new InIterator();
            yield return 1;
            GC.KeepAlive(position);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        private static void Fill()
        {
            var currency = new Currency();
            for (int i = 0; i < 3000; i++)
            {
                Listed.Add(new InList());
                ById[i] = new InDictionary();
                Table[i] = new InTable();
                Waiting.Enqueue(new InQueue());
                Chain.AddLast(new InLinkedList());
                Open.Add(new Order { Currency = currency });
                Audited.Add(Open[i]);
            }

            Listed.RemoveRange(0, 100);
            for (int i = 0; i < 10; i++)
            {
                ById.Remove(i);
                Lists[i] = new List<InInnerList> { new InInnerList(), new InInnerList() };
                Sorted[i] = new InSorted();
                Heads[i / 7] = new Link { Next = Heads[i / 7] };
                Changed += new Subscriber().OnChanged;
            }

            Addresses.Add(new Billing.Address());
            Addresses.Add(new Shipping.Address());
            GC.KeepAlive(Send());
            walk = Walk().GetEnumerator();
            walk.MoveNext();
            var captured = new InClosure();
            later = () => GC.KeepAlive(captured);
        }

        private static void Main()
        {
            // On a thread that ends, so that no stack holds any of it.
            var filler = new Thread(Fill);
            filler.Start();
            filler.Join();
            Console.WriteLine("ready");
            Console.ReadLine();
            Changed(Regular, EventArgs.Empty);
            later();
        }
    }
}
